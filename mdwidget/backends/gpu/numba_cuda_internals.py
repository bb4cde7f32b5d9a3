"""What is used of numba-cuda beyond its documented interface: its compiler's passes, run one by one.

`cuda.compile` takes three times as long, and cannot compile a function apart from those that it calls.
Left out here are the passes for what no kernel has (closures, generators, `with`, reference counts), and the
typing and lowering of what none uses (NumPy's functions, strings, half precision). A device function is
called by its bare name, with arguments by position.
"""

from __future__ import annotations

import contextlib
import functools
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

from llvmlite import ir as llvm
from numba.cuda import (
    cgutils,
    compiler,
    cudadecl,
    cudaimpl,
    cudamath,
    libdeviceimpl,
    lowering,
    mathimpl,
    target,
    types,
    typing,
)
from numba.cuda import utils as numba_utils
from numba.cuda.core import (
    analysis,
    bytecode,
    callconv,
    errors,
    funcdesc,
    imputils,
    ir,
    ir_utils,
    optional,
    rewrites,
    ssa,
    targetconfig,
    transforms,
    typed_passes,
)
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.cpython import builtins, iterators, numbers, rangeobj, slicing, tupleobj
from numba.cuda.cudadrv import nvvm
from numba.cuda.descriptor import cuda_target
from numba.cuda.extending import _Intrinsic
from numba.cuda.flags import CUDAFlags
from numba.cuda.np import arrayobj
from numba.cuda.typing import arraydecl, collections, templates
from numba.cuda.typing import builtins as builtin_types

Signature = tuple[Any, ...]
ReturnType = Callable[[str, Signature], Any]  # of the device function that a global names
OWN_SYMBOL = "<self>"
COMPILER_LOCK = global_compiler_lock  # to be held around `lower`


def symbol_of_call(number: int) -> str:
    return f"<call {number}>"


class Lowered(NamedTuple):
    """One function in NVVM IR, which has OWN_SYMBOL and `symbol_of_call` in place of names."""

    return_type: Any
    modules: tuple[str, ...]  # its own, and those of any of Numba's subroutines
    globals_read: tuple[str, ...]  # outside the branches that constants rule out
    calls: tuple[tuple[str, Signature], ...]


def definition_of_intrinsic(value: Any) -> Any:
    """The function that `intrinsic` decorated, or None for any other value."""
    return value._defn if isinstance(value, _Intrinsic) else None


class _Callable(types.Callable, types.Opaque):  # type: ignore[misc]
    """The type of a function that is typed and lowered here, with no template and no registry."""

    def __init__(self, function: Any) -> None:
        self.function = function
        super().__init__(repr(function))

    @property
    def key(self) -> Any:
        return self.function

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, sig: Any) -> Any:
        return self

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        """Only what cannot do without a literal argument is specialised for it. NVVM folds the others."""
        if kws:
            raise errors.TypingError(f"{self} takes its arguments by position only")
        plain = tuple(types.unliteral(each) for each in args)
        if plain != tuple(args):
            with contextlib.suppress(errors.TypingError):
                if signature := self.signature_for(context, plain):
                    return signature
        return self.signature_for(context, tuple(args))


class _IntrinsicType(_Callable):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self.builders: dict[Signature, Any] = {}

    def signature_for(self, context: Any, args: Signature) -> Any:
        signature, build = self.function._defn(context, *args) or (None, None)
        if signature:
            self.builders[signature.args] = build
        return signature


class _CalleeType(_Callable):
    def signature_for(self, context: Any, args: Signature) -> Any:
        if any(isinstance(each, _Callable) for each in args):  # its name means nothing in the callee
            raise errors.TypingError(f"{self.function.name} is given a function: call that by its name")
        return typing.signature(context.return_types[-1](self.function.name, args), *args)


class _Callee(NamedTuple):
    """Takes a device function's place in the IR."""

    name: str


class _TypingContext(target.CUDATypingContext):  # type: ignore[misc]
    """Has a few of the registries, and types each call of a built-in function once."""

    def init(self) -> None:
        self.return_types: list[ReturnType] = []  # for each function that is being typed, the innermost last
        self._signatures: dict[Any, Any] = {}
        self._callables: dict[int, Any] = {}
        shared = templates.Registry()
        shared.functions += templates.builtin_registry.functions
        shared.globals += templates.builtin_registry.globals
        # An overloaded attribute would load every other registry.
        shared.attributes += [
            each
            for each in templates.builtin_registry.attributes
            if not issubclass(each, templates._OverloadAttributeTemplate)
        ]
        for module in (cudadecl, cudamath, builtin_types, collections, arraydecl):
            self.install_registry(module.registry)
        self.install_registry(shared)

    def refresh(self) -> None:
        pass

    def resolve_value_type(self, val: Any) -> Any:
        if isinstance(val, _Callee):
            return _CalleeType(val)
        if not callable(val):
            return super().resolve_value_type(val)
        if id(val) not in self._callables:
            found = _IntrinsicType(val) if isinstance(val, _Intrinsic) else super().resolve_value_type(val)
            self._callables[id(val)] = val, found
        return self._callables[id(val)][1]

    def resolve_function_type(self, func: Any, args: Any, kws: Any) -> Any:
        if isinstance(func, _CalleeType):
            return func.get_call_type(self, args, kws)
        key = func, *(each if isinstance(each, types.Type) else repr(each) for each in args), repr(kws)
        if key not in self._signatures:
            self._signatures[key] = super().resolve_function_type(func, args, kws)
        return self._signatures[key]


class _TargetContext(target.CUDATargetContext):  # type: ignore[misc]
    """Has the same few, and never looks for more."""

    def load_additional_registries(self) -> None:
        scalars = cudaimpl, libdeviceimpl, numbers, optional, mathimpl
        for module in (*scalars, slicing, iterators, tupleobj, rangeobj, builtins, arrayobj):
            self.install_registry(module.registry)
        self.install_registry(imputils.builtin_registry)

    def refresh(self) -> None:
        pass

    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        if isinstance(fn, _IntrinsicType):
            return lambda builder, args, loc=None: fn.builders[sig.args](self, builder, sig, args)
        try:
            return super().get_function(fn, sig, False)
        except NotImplementedError:
            if not isinstance(fn, types.Function):
                raise
            return cuda_target.target_context.get_function(fn, sig)  # where an `overload` is compiled


@functools.cache
def _target_context() -> Any:
    context = _TargetContext(_TypingContext())
    context.load_additional_registries()
    return context.subtarget(error_model=callconv.NumpyErrorModel(None))


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Passes a record to a device function whole, where Numba would pass each of its fields."""

    is_kernel = False

    def init(self) -> None:
        """A variable that is set once needs no memory, if that is in the first block or where it is read."""
        self.calls: dict[tuple[str, Signature], Any] = {}
        self._values: dict[str, Any] = {}
        counts, home, elsewhere = Counter[str](), dict[str, int](), set[str]()
        for label, block in self.blocks.items():
            for statement in block.body:
                assigned = statement.target if isinstance(statement, ir.Assign) else None
                for variable in _read_by(statement):
                    if home.get(variable.name) not in (label, self.firstblk):
                        elsewhere.add(variable.name)
                if assigned is not None:
                    counts[assigned.name] += 1
                    home[assigned.name] = label
        changing = {name for name, count in counts.items() if count > 1}
        self._in_memory = {name for name in elsewhere | changing if not self._is_function(name)}

    def _is_function(self, name: str) -> bool:
        return isinstance(self.typeof(name), _Callable)

    def pre_block(self, block: Any) -> None:
        self._cur_ir_block = block

    def getvar(self, name: str) -> Any:
        if name not in self.varmap:
            kind = self.context.get_value_type(self.typeof(name))
            self.varmap[name] = cgutils.alloca_once(self.builder, kind)
        return self.varmap[name]

    def loadvar(self, name: str) -> Any:
        if name in self._in_memory:
            return self.builder.load(self.getvar(name))
        return self.context.get_dummy_value() if self._is_function(name) else self._values[name]

    def storevar(self, value: Any, name: str, argidx: Any = None) -> None:
        if name in self._in_memory:
            self.builder.store(value, self.getvar(name))
        else:
            self._values[name] = value

    def _declare(self, symbol: str, return_type: Any, args: Signature) -> Any:
        result = self.context.get_value_type(return_type).as_pointer()
        kind = llvm.FunctionType(callconv.errcode_t, [result, *map(self.context.get_value_type, args)])
        return llvm.Function(self.module, kind, symbol)

    def setup_function(self, fndesc: Any) -> None:
        if self.is_kernel:
            super().setup_function(fndesc)
            return
        self.function = self._declare(OWN_SYMBOL, fndesc.restype, fndesc.argtypes)
        self.function.linkage = "linkonce_odr"
        self.function.attributes.add("alwaysinline")  # or NVVM optimises it again in each of its callers
        self.builder = llvm.IRBuilder(self.function.append_basic_block("entry"))
        self.call_helper = self.call_conv.init_call_helper(self.builder)

    def extract_function_arguments(self) -> None:
        if self.is_kernel:
            super().extract_function_arguments()
        else:
            self.fnargs = self.function.args[1:]

    def emit_environment_object(self) -> None:
        pass

    def lower_block(self, block: Any) -> None:
        for statement in block.body:
            self.loc = statement.loc
            try:
                if isinstance(statement, ir.Assign):
                    name = statement.target.name
                    self.storevar(self.lower_assign(self.typeof(name), statement), name)
                elif isinstance(statement, ir.Return) and not self.is_kernel:
                    result = self._cast_var(statement.value, self.fndesc.restype)
                    self.builder.store(result, self.function.args[0])
                    self.builder.ret(callconv.RETCODE_OK)
                else:
                    self.lower_inst(statement)
            except Exception as error:
                error.add_note(f"while lowering {statement}, at {self.loc.short()}")
                raise

    def lower_assign(self, ty: Any, inst: Any) -> Any:
        if isinstance(ty, _Callable):
            return self.context.get_dummy_value()
        return super().lower_assign(ty, inst)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Numba would type it again, for the sake of constant powers."""
        if op in (operator.pow, operator.ipow):
            return super().lower_binop(resty, expr, op)
        signature, typer = self.fndesc.calltypes[expr], self.context.typing_context
        kind = typer.resolve_value_type(op)
        build = self.context.get_function(kind, typer.resolve_function_type(kind, signature.args, {}))
        result = build(self.builder, self.fold_call_args(op, signature, [expr.lhs, expr.rhs], None, ()))
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        callee = self.typeof(expr.func.name)
        if not isinstance(callee, _CalleeType):
            return super().lower_call(resty, expr)
        signature, builder = self.fndesc.calltypes[expr], self.builder
        call = callee.function.name, signature.args
        if call not in self.calls:
            symbol = symbol_of_call(len(self.calls))
            self.calls[call] = self._declare(symbol, signature.return_type, signature.args)
        place = cgutils.alloca_once(builder, self.calls[call].args[0].type.pointee)
        args = self.fold_call_args(callee, signature, expr.args, expr.vararg, ())
        builder.call(self.calls[call], [place, *args])
        return self.context.cast(builder, builder.load(place), signature.return_type, resty)


def _read_by(statement: Any) -> list[Any]:
    if not isinstance(statement, ir.Assign):
        return list(statement.list_vars())
    value = statement.value
    return [value] if isinstance(value, ir.Var) else value.list_vars() if isinstance(value, ir.Expr) else []


def _untyped(function: Any, args: Signature) -> Any:
    """Numba's IR in SSA form, without the branches that constants and the arguments' types rule out."""
    identity = bytecode.FunctionIdentity.from_function(function)
    code = compiler.CUDABytecodeInterpreter(identity).interpret(bytecode.ByteCode(identity))
    if branches := len(code.blocks) > 1:
        code.blocks = transforms.canonicalize_cfg(code.blocks)
        code._definitions = ir_utils.build_definitions(code.blocks)
        analysis.dead_branch_prune(code, args)
    code._definitions = ir_utils.build_definitions(code.blocks)
    for kind in rewrites.rewrite_registry.rewrites["before-inference"]:
        rewrite = kind(SimpleNamespace())
        for label in code.blocks:
            while rewrite.match(code, code.blocks[label], None, None):
                code.blocks[label] = rewrite.apply()
    if branches or any(len(each) > 1 for each in code._definitions.values()):
        code = ssa.reconstruct_ssa(code)
    code._definitions = ir_utils.build_definitions(code.blocks)
    return code


def _globals_in(code: Any) -> Iterator[Any]:
    for block in code.blocks.values():
        yield from (
            each.value
            for each in block.find_insts(ir.Assign)
            if isinstance(each.value, ir.Global | ir.FreeVar)
        )


def lower(function: Any, args: Signature, return_type_of: ReturnType, is_kernel: bool) -> Lowered:
    """Compile one function. Of a device function that it calls, it needs only the type of the result."""
    context, flags = _target_context(), CUDAFlags()
    flags.error_model = "numpy"
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    with numba_utils.numba_target_override(), targetconfig.ConfigStack().enter(flags):
        code = _untyped(function, args)
        read = dict.fromkeys(each.name for each in _globals_in(code))
        for each in _globals_in(code):
            if hasattr(each.value, "py_func"):
                each.value = _Callee(each.name)
        context.typing_context.return_types.append(return_type_of)
        try:
            typed = typed_passes.type_inference_stage(context.typing_context, context, code, args, None)
        finally:
            context.typing_context.return_types.pop()
        if len(code.blocks) > 1:
            code = typed_passes.PreLowerStripPhis()._strip_phi_nodes(code)
        descriptor = funcdesc.FunctionDescriptor(
            *(True, __name__, function.__name__, function.__name__, ""),
            *(typed.typemap, typed.return_type, typed.calltypes, code.arg_names, ()),
            mangler=lambda *_, **__: OWN_SYMBOL,
        )
        if hasattr(descriptor, "call_conv"):  # older releases keep it in the context
            descriptor.call_conv = callconv.CUDACallConv(context)
        library = context.codegen().create_library(function.__name__)
        with context.push_code_library(library):
            lowerer = _Lower(context, library, descriptor, code)
            lowerer.is_kernel = is_kernel
            lowerer.lower()
        library.finalize()
        if is_kernel:
            compiler.kernel_fixup(lowerer.function, False)
        modules = tuple(dict.fromkeys(map(str, library.modules)))
        return Lowered(typed.return_type, modules, tuple(read), tuple(lowerer.calls))


def to_ptx(modules: list[str], capability: tuple[int, int]) -> str:
    """By NVVM, which does not hold the GIL. `compile_ir` would have it parse all once more, to verify."""
    unit = nvvm.CompilationUnit({"arch": f"compute_{capability[0]}{capability[1]}", "opt": 3})
    for module in modules:
        unit.add_module(nvvm.llvm_replace(module).encode())
    unit.lazy_add_module(nvvm.LibDevice().get())
    return str(unit.compile().decode().strip("\0").strip())
