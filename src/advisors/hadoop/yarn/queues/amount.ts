export interface Amount {
  readonly mb: number;
  readonly vcores: number;
}

export function times({ mb, vcores }: Amount, factor: number): Amount {
  return { mb: mb * factor, vcores: vcores * factor };
}

export function lesser(a: Amount, b: Amount): Amount {
  return { mb: Math.min(a.mb, b.mb), vcores: Math.min(a.vcores, b.vcores) };
}
