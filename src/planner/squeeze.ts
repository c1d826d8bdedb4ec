import type { Search } from "./search.js";

const TEMPERATURE = 0.12;
/** Each round, a wrong server's weight grows by this factor and a right one's shrinks by that. */
const GROWTH = 1.015;
const DECAY = 0.998;

function loosen({ penalty, walker }: Search): void {
  penalty.weight.fill(1);
  penalty.elastic = true;
  penalty.bandStep = penalty.faultStep = 0.4;
  penalty.bandSlope = 0.12;
  penalty.faultSlope = 0.2;
  penalty.pressure = walker.pricePerMb = 0;
  walker.temperature = TEMPERATURE;
}

/**
 * Walks until no server is wrong, with at most `moves` moves, and says whether that gave a better plan. Servers may
 * be overfilled on the way, and each grows dearer for as long as it stays wrong, which pushes the walk out of any rut.
 */
function walkUntilRight(search: Search, deadline: number, moves: number): boolean {
  const { penalty, work } = search;
  search.allowMoves(moves);
  while (work.allows(deadline)) {
    penalty.reweigh(GROWTH, DECAY, 1);
    penalty.refresh();
    if (penalty.wrong.size === 0 && search.offer()) return true;
    search.walkOneRound();
  }
  return false;
}

/** Puts the current layout right, in a better plan than the best. */
export function repair(search: Search, steps: number, moves: number = Number.POSITIVE_INFINITY): boolean {
  loosen(search);
  return walkUntilRight(search, search.work.deadline(steps), moves);
}

/** Asks for the same result as the best plan in one move fewer, again and again. */
export function squeeze(search: Search, steps: number): void {
  const deadline = search.work.deadline(steps);
  loosen(search);
  while (!search.isOptimal && walkUntilRight(search, deadline, search.incumbent.best.moves - 1));
}

/** Looks for a plan as short as the best that copies less data, ever stricter so that it ends with no server wrong. */
export function lighten(search: Search, steps: number): void {
  const { penalty, walker, work, incumbent } = search;
  const { moves, dataMb } = incumbent.best;
  if (dataMb === 0) return;
  search.resumeFromBest();
  loosen(search);
  search.allowMoves(moves);
  walker.pricePerMb = moves / dataMb;
  const start = work.spent;
  const deadline = work.deadline(steps);
  let nextOffer = start;
  while (work.allows(deadline)) {
    const progress = (work.spent - start) / (deadline - start);
    walker.temperature = 0.3 * (1 - progress);
    penalty.reweigh(GROWTH, DECAY, 3 + moves / 50 + 20 * progress * progress * progress);
    penalty.refresh();
    if (penalty.wrong.size === 0 && work.spent >= nextOffer && search.offer()) nextOffer = work.spent + 100 * moves;
    search.walkOneRound();
  }
  if (penalty.wrong.size === 0) search.offer();
}
