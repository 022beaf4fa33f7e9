"""Compiles program text so that its syntax calls the checks in an oracle's scope."""

import __future__

import ast
import functools
from typing import Any


def _watched(node: ast.expr) -> ast.AST:
    return ast.Call(ast.Name("_watched", ast.Load()), [node], [])


class _Rewriter(ast.NodeTransformer):
    """Sends operators, stores, sorts and loops through the oracle's checks."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Attribute) or node.func.attr != "sort":
            return _watched(node)
        return ast.Call(ast.Name("_sort", ast.Load()), [node.func.value, *node.args], node.keywords)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = ast.Name(f"_{type(node.op).__name__}", ast.Load())
        return _watched(ast.Call(name, [node.left, node.right], []))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _watched(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in node.ops):
            node.left, *node.comparators = (
                ast.Call(ast.Name("_ordered", ast.Load()), [side], [])
                for side in (node.left, *node.comparators)
            )
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(ast.Call(ast.Name("_turn", ast.Load()), [], [])))
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        for target in node.targets:
            for place in target.elts if isinstance(target, ast.Tuple) else [target]:
                if isinstance(place, ast.Subscript):
                    place.value = ast.Call(ast.Name("_Target", ast.Load()), [place.value], [])
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if isinstance(place := node.target, ast.Subscript):
            place.value = ast.Call(ast.Name("_Updated", ast.Load()), [place.value], [])
        return node


@functools.lru_cache(4096)
def with_checks(text: str, mode: str) -> Any:
    tree = ast.fix_missing_locations(_Rewriter().visit(ast.parse(text, mode=mode)))
    return compile(tree, "<oracle>", mode, __future__.annotations.compiler_flag)
