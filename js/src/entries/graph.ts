import { graph } from "../graph";
import { asWidget } from "../kernel";

export default asWidget(graph);
