// The entry of the file that `plan --html` writes.
import { createRoot } from "react-dom/client";
import { PLAN_PAGE_DATA_ID } from "../../src/planner/report/page.js";
import { SavedPlan } from "./plan/view/saved-plan.js";
import "./styles/saved-plan.css";

const [root, data] = [document.getElementById("root"), document.getElementById(PLAN_PAGE_DATA_ID)];
if (root && data) createRoot(root).render(<SavedPlan page={JSON.parse(data.textContent)} />);
