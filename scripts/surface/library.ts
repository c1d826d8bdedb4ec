import ts from "typescript";
import { ABSENT, add, fieldOf, type Listing } from "./listing.js";

/** Lists each export down to its plain values, so that a change in a type from deep inside shows too. */
export function listLibrary(listing: Listing, declarationFile: string): void {
  const options = { strict: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2023, types: [] };
  const program = ts.createProgram([declarationFile], options);
  const checker = program.getTypeChecker();
  const entry = checker.getSymbolAtLocation(program.getSourceFile(declarationFile) as ts.SourceFile) as ts.Symbol;

  const isBuiltIn = (symbol: ts.Symbol | undefined): boolean =>
    symbol?.declarations?.some((each) => program.isSourceFileDefaultLibrary(each.getSourceFile())) ?? false;

  function listType(place: string, type: ts.Type): void {
    if (type.isUnion()) {
      for (const member of type.types) listType(place, member);
    } else if (type.flags & ts.TypeFlags.Undefined) add(listing, place, ABSENT);
    else if (type.flags & ts.TypeFlags.BooleanLiteral) add(listing, place, "boolean");
    else if (checker.isArrayType(type)) {
      add(listing, place, "array");
      listType(`${place}[]`, checker.getTypeArguments(type as ts.TypeReference)[0] as ts.Type);
    } else if (type.getCallSignatures().length > 0) {
      // The client's methods take and give what their routes do.
      add(listing, place, "function");
    } else if (type.symbol?.flags & ts.SymbolFlags.Interface && isBuiltIn(type.symbol))
      add(listing, place, type.symbol.name);
    else if (type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection)) listFields(place, type);
    else add(listing, place, checker.typeToString(type));
  }

  function listFields(place: string, type: ts.Type): void {
    add(listing, place, "object");
    for (const field of type.getProperties().filter((each) => !isBuiltIn(each))) {
      listType(fieldOf(place, field.name), checker.getTypeOfSymbol(field));
    }
  }

  function listFunction(subject: string, signature: ts.Signature): void {
    add(listing, `${subject} takes`, "arguments");
    for (const [index, parameter] of signature.parameters.entries()) {
      listType(`${subject} takes argument-${index + 1}`, checker.getTypeOfSymbol(parameter));
    }
    const result = signature.getReturnType();
    const awaited = checker.getAwaitedType(result) as ts.Type;
    add(listing, subject, awaited === result ? "function" : "async function");
    listType(`${subject} gives`, awaited);
  }

  for (const exported of checker.getExportsOfModule(entry)) {
    const [subject, symbol] = [`library ${exported.name}`, checker.getAliasedSymbol(exported)];
    const declared = checker.getDeclaredTypeOfSymbol(symbol);
    const [signature] = checker.getTypeOfSymbol(symbol).getCallSignatures();
    if (signature) listFunction(subject, signature);
    else if (declared.isClass()) {
      add(listing, subject, `class extends ${declared.getBaseTypes()?.[0]?.symbol.name}`);
      listFields(`${subject} gives`, declared);
    } else {
      // Its fields are listed with each function that takes or gives it.
      add(listing, subject, "type");
    }
  }
}
