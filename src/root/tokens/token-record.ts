/** Part of the stored format. The secret itself is never stored. */
export interface TokenRecord {
  readonly id: number;
  readonly name: string;
  readonly digest: string;
}
