import { Component, type ReactNode } from "react";
import { Page } from "../ui/layout.js";
import { Failure } from "../ui/loaded.js";

/** A page that cannot be drawn leaves the others within reach. */
export class CrashGuard extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This page could not be drawn" lead="If the root service was upgraded, reload the console.">
        <Failure error={this.state.error} />
      </Page>
    );
  }
}
