"""An op's signature and docstring, from its schema."""

import keyword
from inspect import Parameter, Signature

from ._native import ArgSchema, Op


def signature(op: Op) -> Signature:
    schema = op.schema
    parameters: list[Parameter] = []
    optional_from_here = True
    for argument in reversed(schema.inputs):
        optional_from_here &= argument.optional
        name = argument.name + "_" * keyword.iskeyword(argument.name)
        default = None if optional_from_here else Parameter.empty
        parameters.insert(0, Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default))

    keywords = {
        attr.name: Parameter.empty if attr.default is None else attr.default
        for attr in schema.attrs
    }
    takes_out = any(not output.hidden for output in schema.outputs)
    if takes_out and all(argument.name != "out" for argument in schema.inputs):
        keywords.setdefault("out", None)
    parameters += [
        Parameter(name, Parameter.KEYWORD_ONLY, default=default)
        for name, default in keywords.items()
        if not keyword.iskeyword(name)
    ]
    if any(map(keyword.iskeyword, keywords)):
        parameters.append(Parameter("__attrs", Parameter.VAR_KEYWORD))
    return Signature(parameters)


def _describe(argument: ArgSchema) -> str:
    notes = {
        "A list of tensors.": argument.variadic,
        "May be None.": argument.optional,
        "Written in place.": argument.mutable,
    }
    return " ".join([argument.doc, *(note for note, applies in notes.items() if applies)]).strip()


def docstring(op: Op) -> str:
    schema = op.schema
    sections = {
        "Inputs": {argument.name: _describe(argument) for argument in schema.inputs},
        "Attributes": {attr.name: attr.doc for attr in schema.attrs},
        "Outputs": {
            output.name: _describe(output) for output in schema.outputs if not output.hidden
        },
        "Types": {name: ", ".join(dtypes) for name, dtypes in schema.types.items()},
    }
    paragraphs = [schema.doc, str(schema)]
    for title, entries in sections.items():
        if lines := [f"    {name}: {text}" for name, text in entries.items() if text]:
            paragraphs.append("\n".join([f"{title}:", *lines]))
    return "\n\n".join(filter(None, paragraphs))
