import "./no-eval.js";
import { messageOf } from "../../../src/model/errors.js";
import { clusterFromFileData } from "../../../src/protocol/files/cluster-file.js";
import { answer } from "./answer.js";
import type { Asked, Reply } from "./question.js";

function reply(message: Reply): void {
  postMessage(message);
}

addEventListener("message", async ({ data: { exported, question } }: MessageEvent<Asked>) => {
  try {
    reply({ answer: await answer(clusterFromFileData(exported), question, (progress) => reply({ progress })) });
  } catch (error) {
    reply({ error: messageOf(error) });
  }
});
