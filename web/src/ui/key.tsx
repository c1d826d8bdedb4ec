import type { ReactNode } from "react";

/** Says what each mark means. A mark is named by its class. */
export function Key({ marks }: { marks: Readonly<Record<string, string>> }): ReactNode {
  return (
    <p className="key">
      {Object.entries(marks).map(([mark, meaning]) => (
        <span key={mark}>
          <i className={`swatch ${mark}`} /> {meaning}
        </span>
      ))}
    </p>
  );
}
