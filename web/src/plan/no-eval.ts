// Imported before any schema is made: the console's policy forbids the `eval` that zod would try.
import { config } from "zod";

config({ jitless: true });
