import { createRoot } from "react-dom/client";
import { App } from "./app/app.js";
import "@fontsource-variable/inter/wght.css";
import "./styles/console.css";

const root = document.getElementById("root");
if (root) createRoot(root).render(<App />);
