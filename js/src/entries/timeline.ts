import { asWidget } from "../kernel";
import { timeline } from "../timeline";

export default asWidget(timeline);
