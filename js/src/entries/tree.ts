import { asWidget } from "../kernel";
import { tree } from "../tree";

export default asWidget(tree);
