import type { ReactNode } from "react";
import { useCommand } from "../api/hooks.js";
import { Dialog, DialogButton } from "./dialog.js";
import { Failure } from "./loaded.js";

interface CommandProps {
  readonly label: string;
  readonly className?: string;
  run(): Promise<unknown>;
}

/** Runs a command at once, and shows a refusal with its reasons. */
export function CommandButton({ label, className = "", run }: CommandProps): ReactNode {
  const { mutate, isPending, error, reset } = useCommand(run);
  return (
    <>
      <button
        type="button"
        className={`button ${className}`}
        aria-disabled={isPending}
        onClick={() => isPending || mutate()}
      >
        {label}
      </button>
      {error && (
        <Dialog title={`${label}: not done`} onClose={reset}>
          <Failure error={error} />
        </Dialog>
      )}
    </>
  );
}

interface ConfirmProps extends CommandProps {
  readonly question: string;
  /** What follows from it. */
  readonly children: ReactNode;
}

/** Asks first. */
export function ConfirmButton({ label, className, question, run, children }: ConfirmProps): ReactNode {
  return (
    <DialogButton label={label} title={question} className={className}>
      {(close) => (
        <div className="stack">
          <p>{children}</p>
          <div className="row end">
            <button type="button" className="button" onClick={close}>
              Back
            </button>
            <CommandButton label={label} className="danger" run={() => run().then(close)} />
          </div>
        </div>
      )}
    </DialogButton>
  );
}
