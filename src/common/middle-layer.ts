/** For the messages about a backbone that gives only its last layer. */
export const WHERE_MIDDLE_IS =
  "The checkpoint itself gives a middle layer too, and so does vLLM if it is started with extract_hidden_states, as the manual's page on servers shows.";
