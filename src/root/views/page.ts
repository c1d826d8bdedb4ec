export interface PageQuery {
  readonly before?: number | undefined;
  readonly limit: number;
}

/** The latest of `rows`, which are in order of id. A page that is asked for by id is not shifted by newer rows. */
export function pageOf<Row extends { readonly id: number }>(
  rows: readonly Row[],
  { before = Number.POSITIVE_INFINITY, limit }: PageQuery,
): { rows: Row[]; nextBefore: number | undefined } {
  const earlier = rows.filter(({ id }) => id < before);
  const page = earlier.slice(-limit);
  return { rows: page, nextBefore: earlier.length > limit ? page[0]?.id : undefined };
}
