import type { Move, PlanRequest } from "../../model/plan.js";
import { percent } from "../../model/quantities.js";
import type { MoveCode, Reason } from "../../model/reasons.js";
import { groupsOfUnit } from "../rules/books.js";
import { overdrafts } from "../rules/faults.js";
import { EDGE_POINTS, loadOf, zoneLoad } from "../rules/load.js";
import { Replay } from "../rules/replay.js";
import type { Zone } from "../rules/zones.js";
import type { WavedMove } from "./waves.js";

type Why = Reason<MoveCode>;

function because(code: MoveCode, reason: string): Why {
  return { code, reason };
}

/** Plays a zone's moves in their final order, which checks each of them, and says what each is for. */
class Narrator {
  readonly replay: Replay;
  private readonly start: Replay;
  private readonly ahead: Map<string, WavedMove[]>;
  private readonly lastMove: Map<number, WavedMove>;
  private readonly parked = new Set<number>();
  private readonly load: (address: string) => number;
  private readonly average: number;

  constructor(
    private readonly zone: Zone,
    private readonly request: PlanRequest,
    moves: readonly WavedMove[],
    private readonly roomOn: readonly string[],
  ) {
    this.replay = new Replay(zone);
    this.start = new Replay(zone);
    this.ahead = new Map(zone.servers.map((server) => [server.address, []]));
    this.lastMove = new Map(moves.map((move) => [move.unit, move]));
    for (const move of moves) this.ahead.get(move.to)!.push(move);
    const { weights } = zoneLoad(this.start.books);
    this.load = (address) => loadOf(this.replay.book(address), weights);
    // The band that counts is the one around the final average.
    const end = new Replay(zone);
    for (const move of moves) end.play(move);
    this.average = zoneLoad(end.books).average;
  }

  tell(move: WavedMove): Move {
    const [from, to] = [this.load(move.from), this.load(move.to)];
    const over = overdrafts(this.replay.book(move.from)).length > 0;
    this.replay.play(move);
    this.ahead.get(move.to)!.shift();
    return { ...move, ...(this.duty(move, over) ?? this.purpose(move, from, to)) };
  }

  private duty(move: WavedMove, wasOver: boolean): Why | undefined {
    const { request } = this;
    if (this.lastMove.get(move.unit) !== move) {
      this.parked.add(move.unit);
      return because("parks", `parks here, to free room on ${move.from} until its own place is free`);
    }
    if (this.parked.has(move.unit)) return because("parks", "leaves the server where it was parked");
    if (request.goal === "drain" && request.servers.includes(move.from))
      return because("empties", `empties ${move.from}`);
    if (this.replay.book(move.from).server.status === "lost") return because("replaces", `${move.from} is lost`);
    if (this.roomOn.includes(move.from)) return because("makesRoom", `makes room on ${move.from} for the new unit`);
    if (request.goal !== "balance") return undefined;
    const { groups } = this.replay.book(move.from);
    const shared = groupsOfUnit(this.replay.unit(move.unit)).find((group) => groups.has(group));
    if (shared) return because("mends", `${move.from} holds ${shared} twice`);
    return wasOver ? because("mends", `${move.from} is over capacity`) : undefined;
  }

  private purpose(move: WavedMove, fromBefore: number, toBefore: number): Why {
    const balancing = this.request.goal === "balance";
    const edge = (this.zone.tolerancePercent - EDGE_POINTS) / 100;
    const lowers = `lowers ${move.from} from ${percent(fromBefore)} to ${percent(this.load(move.from))}`;
    const raises = `raises ${move.to} from ${percent(toBefore)} to ${percent(this.load(move.to))}`;
    const helps = [fromBefore >= this.average + edge && lowers, toBefore <= this.average - edge && raises];
    if (balancing && helps.some(Boolean)) return because("balances", helps.filter(Boolean).join(", "));
    const arrivals = this.ahead.get(move.from)!;
    const next = arrivals.find((arrival) => this.start.failed(arrival).length > 0) ?? arrivals[0];
    if (next) return because("makesWay", `makes room on ${move.from} for unit ${next.unit}`);
    return balancing ? because("balances", `${lowers}, ${raises}`) : because("makesWay", `frees room on ${move.from}`);
  }
}

/** The moves with their reasons, and the books as the moves leave them. Throws if any move is unsafe. */
export function withReasons(
  zone: Zone,
  request: PlanRequest,
  moves: readonly WavedMove[],
  roomOn: readonly string[],
): { moves: Move[]; replay: Replay } {
  const narrator = new Narrator(zone, request, moves, roomOn);
  return { moves: moves.map((move) => narrator.tell(move)), replay: narrator.replay };
}
