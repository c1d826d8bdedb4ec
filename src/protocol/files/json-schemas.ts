import { z } from "zod";
import { clusterFileSchema } from "./cluster-file-schema.js";
import { EXTENSION_KEY } from "./file-schema.js";
import { tenantsFileSchema } from "./tenants-file.js";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const FILES = { cluster: clusterFileSchema, tenants: tenantsFileSchema };

function describeKeys({ zodSchema, jsonSchema }: { zodSchema: unknown; jsonSchema: JsonSchema }): void {
  if (!(zodSchema instanceof z.ZodObject)) return;
  jsonSchema.patternProperties = { [EXTENSION_KEY.source]: {} };
  // zod takes any key that is preprocessed for optional.
  jsonSchema.required = Object.keys(zodSchema.shape).filter(
    (key) => !zodSchema.shape[key].safeParse(undefined).success,
  );
}

/** Draft 7, which every editor reads. */
export function jsonSchemaOf(file: keyof typeof FILES): JsonSchema {
  const schema = z.toJSONSchema(FILES[file], { io: "input", target: "draft-7", override: describeKeys });
  const $schema = { type: "string", description: "Where an editor finds this schema." } as const;
  return { title: `Ballast ${file} file`, ...schema, properties: { $schema, ...schema.properties } };
}
