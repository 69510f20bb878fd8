export { drawComparison as draw } from "../boards/comparison";
