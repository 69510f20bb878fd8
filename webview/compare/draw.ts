export { drawComparison as draw } from "./comparison";
