import type { ReactNode } from "react";
import { Icon } from "../ui/icon.js";

const KEY = "ballast.theme";

function showTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? "system";
}

/** Switching back to the system's theme follows the system again. */
function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(KEY) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  showTheme();
}

showTheme();

export function ThemeSwitch(): ReactNode {
  return (
    <button type="button" className="button quiet" aria-label="Switch between light and dark" onClick={switchTheme}>
      <Icon name="moon" />
    </button>
  );
}
