// Loads against a zone's tolerance band.

import type { ReactNode } from "react";
import { percent } from "../../../src/model/quantities.js";
import { EDGE_POINTS } from "../../../src/planner/rules/load.js";
import { grouped, share } from "./format.js";

/** Loads are fractions of 1. */
export interface Band {
  readonly average: number;
  readonly tolerancePercent: number;
  /** The load at the end of the scale. */
  readonly top: number;
  /** The balancer leaves a server on the edge alone, while a plan must bring it inside. */
  readonly edge: "inside" | "outside";
}

export type Side = "above" | "inside" | "below" | "closed";

export function scaleTop(loads: readonly number[], average: number, tolerancePercent: number): number {
  const highest = loads.reduce((a, b) => Math.max(a, b), Math.min(1, average + tolerancePercent / 100));
  return Math.ceil(highest * 4) / 4;
}

/** Only an active server is held to the band. */
export function sideOf(load: number, status: string, { average, tolerancePercent, edge }: Omit<Band, "top">): Side {
  if (status !== "active") return "closed";
  const gapPoints = 100 * (load - average);
  if (Math.abs(gapPoints) < tolerancePercent + (edge === "inside" ? EDGE_POINTS : -EDGE_POINTS)) return "inside";
  return gapPoints > 0 ? "above" : "below";
}

function edgesOf({ average, tolerancePercent, top }: Band): [low: number, high: number] {
  return [Math.max(0, average - tolerancePercent / 100), Math.min(top, average + tolerancePercent / 100)];
}

interface TrackProps {
  readonly band: Band;
  readonly load: number;
  readonly side: Side;
  /** Drawn as a ring, with a line to where the load ends up. */
  readonly before?: number;
}

export function LoadTrack({ band, load, side, before }: TrackProps): ReactNode {
  const [low, high] = edgesOf(band);
  const at = (value: number): string => share(value, band.top);
  const from = before ?? (side === "closed" ? load : band.average);
  return (
    <div
      className={`load-track ${side}`}
      role="img"
      aria-label={side === "closed" ? "not held to the band" : `${side} the band`}
    >
      <i className="band" style={{ left: at(low), width: at(high - low) }} />
      <i className="average" style={{ left: at(band.average) }} />
      <i className="stem" style={{ left: at(Math.min(from, load)), width: at(Math.abs(load - from)) }} />
      {before !== undefined && before !== load && <i className="ring" style={{ left: at(before) }} />}
      <i className="dot" style={{ left: at(load) }} />
    </div>
  );
}

/** With fewer servers than this, the table says it all. */
export const PROFILE_FROM_SERVERS = 13;

const SIDES = ["above", "inside", "below"] as const;

interface ProfileProps {
  readonly label: string;
  readonly loads: readonly number[];
  readonly band: Band;
  /** Makes each count a way to its servers. */
  onPick?(side: Side): void;
}

/** Each active server's distance from the average, from the most loaded to the least. */
export function LoadProfile({ label, loads, band, onPick }: ProfileProps): ReactNode {
  const [low, high] = edgesOf(band);
  const sorted = loads.toSorted((a, b) => b - a);
  const sides = sorted.map((load) => sideOf(load, "active", band));
  const width = sorted.length > 150 ? 1 : 0.8;
  const outline = (side: Side): string =>
    sorted
      .map((load, place) =>
        sides[place] === side
          ? `M${place} ${band.top - band.average}V${band.top - load}h${width}V${band.top - band.average}z`
          : "",
      )
      .join("");
  const count = (side: Side): string => `${grouped(sides.filter((each) => each === side).length)} ${side}`;
  return (
    <figure className="profile">
      <figcaption className="key">
        <strong>{label}</strong>
        {SIDES.map((side) => (
          <span key={side} className={side}>
            <i className="swatch" />{" "}
            {onPick ? (
              <button type="button" className="link" onClick={() => onPick(side)}>
                {count(side)}
              </button>
            ) : (
              count(side)
            )}
          </span>
        ))}
      </figcaption>
      <div className="profile-plot" aria-hidden="true">
        <svg viewBox={`0 0 ${sorted.length} ${band.top}`} preserveAspectRatio="none" aria-hidden="true">
          {SIDES.map((side) => (
            <path key={side} className={side} d={outline(side)} />
          ))}
        </svg>
        <i className="band" style={{ bottom: share(low, band.top), height: share(high - low, band.top) }} />
        {band.average > band.top / 6 && <span className="zero">0%</span>}
        <span style={{ bottom: share(band.average, band.top) }}>{percent(band.average)}</span>
      </div>
    </figure>
  );
}
