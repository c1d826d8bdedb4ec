import type { ReactNode } from "react";
import type { MemoryKill } from "../../../src/model/ending.js";
import { formatElapsed, formatSize } from "../../../src/model/quantities.js";
import { roughSize, share } from "../ui/format.js";

const HEADROOM = 1.12;

/** The samples before a kill, against the limit. Text is laid over the drawing, so that it keeps its size. */
export function MemoryCurve({ kill: { samples, limitMb, peakMb } }: { kill: MemoryKill }): ReactNode {
  const [first, last] = [samples[0], samples.at(-1)];
  if (!first || !last) return null;
  const spanMs = last.at - first.at;
  const topMb = HEADROOM * Math.max(limitMb, peakMb, ...samples.map(({ usedMb }) => usedMb));
  const points = samples.map(({ at, usedMb }) => `${at - first.at} ${topMb - usedMb}`).join("L");
  const summary = `From ${roughSize(first.usedMb)} to ${roughSize(last.usedMb)} in ${formatElapsed(spanMs)}, against a limit of ${formatSize(limitMb)}`;
  return (
    <div className="curve" role="img" aria-label={summary}>
      <div className="curve-plot">
        <i className="beyond" style={{ bottom: share(limitMb, topMb) }}>
          limit
        </i>
        {[0, 0.25, 0.5, 0.75, 1].map((part) => (
          <span key={part} className="level-line" style={{ bottom: share(part * limitMb, topMb) }}>
            <span>{roughSize(part * limitMb)}</span>
          </span>
        ))}
        <svg viewBox={`0 0 ${spanMs} ${topMb}`} preserveAspectRatio="none" aria-hidden="true">
          <path className="area" d={`M0 ${topMb}L${points}V${topMb}z`} />
          <path className="line" d={`M${points}`} />
        </svg>
        <i className="last" style={{ bottom: share(last.usedMb, topMb) }} />
      </div>
      <div className="curve-times">
        {(spanMs > 0 ? [1, 0.75, 0.5, 0.25] : []).map((part) => (
          <span key={part} style={{ left: share(1 - part, 1) }}>
            −{formatElapsed(part * spanMs)}
          </span>
        ))}
        <span style={{ left: "100%" }}>kill</span>
      </div>
    </div>
  );
}
