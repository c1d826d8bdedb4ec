/** PEM texts. `ca` signed the certificates of this machine's peers. */
export interface TlsFiles {
  readonly ca?: string | undefined;
  readonly cert: string;
  readonly key: string;
}
