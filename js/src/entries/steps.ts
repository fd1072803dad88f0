import { asWidget } from "../kernel";
import { steps } from "../steps";

export default asWidget(steps);
