import { type ReactNode, useEffect, useState } from "react";
import { messageOf } from "../../../src/model/errors.js";
import { call } from "../api/call.js";
import type { Caller } from "../api/caller.js";
import { storeToken } from "../api/token.js";
import { Field, Form } from "../ui/fields.js";
import { Brand } from "../ui/icon.js";
import { Message, Notice } from "../ui/notice.js";

const CODE_PREFIX = "#code=";

export function canUseConsole({ scope }: Caller): boolean {
  return scope === "admin" || scope === "read" || scope === "tenant";
}

/** Trades the one-use code in the address for a token, and takes it out of the browser's history. */
export function useSignInLink(): { pending: boolean; problem?: string } {
  const [state, setState] = useState<{ pending: boolean; problem?: string }>({
    pending: location.hash.startsWith(CODE_PREFIX),
  });
  useEffect(() => {
    const redeem = (): void => {
      if (!location.hash.startsWith(CODE_PREFIX)) return;
      const code = location.hash.slice(CODE_PREFIX.length);
      history.replaceState(null, "", "#/");
      setState({ pending: true });
      call("signIn", { code }, null).then(
        ({ token }) => {
          storeToken(token);
          setState({ pending: false });
        },
        (error) => setState({ pending: false, problem: messageOf(error) }),
      );
    };
    redeem();
    addEventListener("hashchange", redeem);
    return () => removeEventListener("hashchange", redeem);
  }, []);
  return state;
}

async function signInWith(token: string): Promise<void> {
  if (!/^[ -~]+$/.test(token)) throw new Error("that is not a token: it has characters that no token has");
  const caller = await call("token", {}, token);
  if (!canUseConsole(caller)) throw new Error("that token is for an agent; use an admin, read or tenant token");
  storeToken(token);
}

/** The tab forgets the token at once. If the root service is away, the session lasts until it expires. */
export function signOut(): void {
  call("signOut", {}).catch(() => {});
  storeToken(null);
}

export function SignIn({ problem }: { problem?: string | undefined }): ReactNode {
  const [token, setToken] = useState("");
  const [refusal, setRefusal] = useState<string>();
  const shown = refusal ?? problem;
  return (
    <main className="sign-in">
      <title>Sign in · Ballast</title>
      <Brand />
      <Form
        className="card stack"
        onSubmit={() => signInWith(token.trim()).catch((error) => setRefusal(messageOf(error)))}
      >
        <h1>Sign in</h1>
        <p className="muted">
          Run <code>ballast console</code> and open the link that it prints, or paste a token.
        </p>
        {shown && (
          <Notice tone="bad">
            <Message text={shown} />
          </Notice>
        )}
        <Field
          label="Token"
          type="password"
          hint="It is kept in this tab only."
          required
          value={token}
          onChange={setToken}
        />
        <button type="submit" className="button primary">
          Sign in
        </button>
      </Form>
    </main>
  );
}
