import ast
import re

import perdure
from perdure import _native
from programs import ROOT


def test_the_stub_has_the_native_modules_functions_and_their_parameters():
    def declared(body):
        return {
            node.name: declared(node.body) if isinstance(node, ast.ClassDef) else arity(node)
            for node in body
            if isinstance(node, ast.ClassDef | ast.FunctionDef)
        }

    def arity(function):
        return len(function.args.posonlyargs + function.args.args), function.args.vararg is not None

    def built(scope):
        return {
            name: built(value) if isinstance(value, type) else arity(signature(value))
            for name, value in vars(scope).items()
            if isinstance(value, type) or hasattr(value, "__nb_signature__")
        }

    def signature(function):
        text = re.sub(r"\\\d+", "object", function.__nb_signature__[0][0])
        return ast.parse(re.sub(r"ndarray\[.*?\]", "ndarray", text) + ": ...").body[0]

    assert declared(ast.parse((ROOT / "python/perdure/_native.pyi").read_text()).body) == built(_native)


def test_the_error_codes_are_the_librarys():
    header = (ROOT / "include/perdure/error.hpp").read_text()
    codes = {name.upper(): int(number) for name, number in re.findall(r"^  (\w+) = (\d+),", header, re.M)}
    assert codes == {code.name: code.value for code in perdure.ErrorCode if code > 0}
