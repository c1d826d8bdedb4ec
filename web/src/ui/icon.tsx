import type { ReactNode } from "react";

const SHAPES = {
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  check: "M3 8.5l3.2 3.2L13 4.5",
  close: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10zM10.7 10.7L14 14",
  warning: "M8 2.2L14.5 13.5h-13zM8 6.5v3M8 11.4v.1",
};

export function Icon({ name }: { name: keyof typeof SHAPES }): ReactNode {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[name]} />
    </svg>
  );
}

/** A ship's load line. */
export function Brand(): ReactNode {
  return (
    <span className="brand">
      <svg viewBox="0 0 28 20" aria-hidden="true">
        <circle cx="14" cy="10" r="8" fill="none" stroke="currentColor" strokeWidth="2" />
        <path d="M0 9h28v2h-6a8 8 0 0 1-16 0H0z" fill="currentColor" />
      </svg>
      Ballast
    </span>
  );
}
