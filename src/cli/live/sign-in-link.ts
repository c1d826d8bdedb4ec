import { createClient, type RootAccess } from "../../client/client.js";

/** The code is in the fragment, which a browser sends to nobody. */
export async function signInLink(access: RootAccess, readOnly: boolean): Promise<{ url: string; expiresAt: number }> {
  const { code, expiresAt } = await createClient(() => access).signInCode({ readOnly });
  return { url: `${access.urls[0]}/#code=${code}`, expiresAt };
}
