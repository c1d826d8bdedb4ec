import type { z } from "zod";
import { ABSENT, add, fieldOf, type Listing } from "./listing.js";

type Schema = z.core.JSONSchema.JSONSchema;
type Content = { content?: Record<string, { schema?: Schema }> };

interface Operation {
  readonly operationId?: string;
  readonly parameters?: readonly { name: string; in: string; required?: boolean; schema: Schema }[];
  readonly requestBody?: Content;
  readonly responses: Record<string, Content>;
}

export interface OpenApi {
  readonly paths: Record<string, Record<string, Operation>>;
}

export function listSchema(listing: Listing, place: string, schema: Schema): void {
  const branches = (schema.anyOf ?? schema.oneOf) as Schema[] | undefined;
  const words = schema.enum ?? ("const" in schema ? [schema.const] : undefined);
  if (words) add(listing, place, ...words.map((word) => JSON.stringify(word)));
  else if (branches) for (const branch of branches) listSchema(listing, place, branch);
  else add(listing, place, ...[schema.type ?? "any"].flat());
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    listSchema(listing, fieldOf(place, name), field as Schema);
    if (!schema.required?.includes(name)) add(listing, fieldOf(place, name), ABSENT);
  }
  if (schema.items) listSchema(listing, `${place}[]`, schema.items as Schema);
  const values = schema.additionalProperties;
  if (values instanceof Object && Object.keys(values).length > 0) listSchema(listing, fieldOf(place, "*"), values);
}

function listContent(listing: Listing, place: string, { content = {} }: Content = {}): void {
  for (const { schema = {} } of Object.values(content)) listSchema(listing, place, schema);
}

export function listRoutes(listing: Listing, { paths }: OpenApi): void {
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { operationId, parameters = [], requestBody, responses }] of Object.entries(methods)) {
      const route = `${method.toUpperCase()} ${path}`;
      add(listing, route, "route", ...(operationId ? [JSON.stringify(operationId)] : []));
      add(listing, `${route} takes`, "object");
      for (const { name, in: part, required, schema } of parameters) {
        const place = `${route} takes ${part === "query" ? "?" : ""}${name}`;
        listSchema(listing, place, schema);
        if (!required) add(listing, place, ABSENT);
      }
      listContent(listing, `${route} takes`, requestBody);
      listContent(listing, `${route} gives`, responses["200"]);
      listContent(listing, "any refused request gives", responses.default);
    }
  }
}
