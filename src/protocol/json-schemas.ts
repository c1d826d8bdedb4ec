import { z } from "zod";
import { clusterFileSchema } from "./cluster-file-schema.js";
import { tenantsFileSchema } from "./tenants-file.js";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const FILES = { cluster: clusterFileSchema, tenants: tenantsFileSchema };

/** zod takes any key that is preprocessed for optional. */
function listRequiredKeys({ zodSchema, jsonSchema }: { zodSchema: unknown; jsonSchema: JsonSchema }): void {
  if (!(zodSchema instanceof z.ZodObject)) return;
  jsonSchema.required = Object.keys(zodSchema.shape).filter(
    (key) => !zodSchema.shape[key].safeParse(undefined).success,
  );
}

/** Draft 7, which every editor reads. */
export function jsonSchemaOf(file: keyof typeof FILES): JsonSchema {
  const schema = z.toJSONSchema(FILES[file], { io: "input", target: "draft-7", override: listRequiredKeys });
  const $schema = { type: "string", description: "Where an editor finds this schema." } as const;
  return { title: `Ballast ${file} file`, ...schema, properties: { $schema, ...schema.properties } };
}
