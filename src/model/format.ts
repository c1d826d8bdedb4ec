/** Of all that Ballast stores: the store, backups and an agent's folder. An earlier one is upgraded as it is opened. */
export const FORMAT_VERSION = 2;

/** What a later release wrote is refused untouched. */
export function checkFormat(format: number): void {
  if (format > FORMAT_VERSION)
    throw new Error(`it is in format ${format}, and this Ballast reads up to ${FORMAT_VERSION}; use a newer release`);
}
