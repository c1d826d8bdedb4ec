// The token lives in this tab alone, and travels only as a header, so no other site can act with it.
import { useSyncExternalStore } from "react";

const KEY = "ballast.token";
const listeners = new Set<() => void>();

export function storedToken(): string | null {
  return sessionStorage.getItem(KEY);
}

export function storeToken(token: string | null): void {
  if (token === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, token);
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useToken(): string | null {
  return useSyncExternalStore(subscribe, storedToken);
}
