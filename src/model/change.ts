/** One stored record. In a batch of changes, a record without a value is deleted. */
export interface Change {
  readonly table: string;
  readonly key: string;
  readonly value: unknown;
}
