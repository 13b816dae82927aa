"""Export to an ONNX file, which `docs/export.md` describes. The graph follows `plain.py`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from numbagpt.data.text_io import FilePath
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.network import Network
from numbagpt.engine.tracing import trace_forward
from numbagpt.errors import OutputError, SettingsError
from numbagpt.language_model import LanguageModel
from numbagpt.storage.tokenizer_json import serialize_tokenizer
from numbagpt.system.extras import require_extra
from numbagpt.system.files import save_files, validate_output_path
from numbagpt.text_language_model import TextLanguageModel
from numbagpt.word_language_model import WordLanguageModel

if TYPE_CHECKING:
    from onnx import ModelProto

# In ONNX's text syntax. An old opset and float32 are what every runtime supports.
_MODEL_TEMPLATE = """
<ir_version: 8, opset_import: ["": 17], producer_name: "numbagpt">
numbagpt (int64[batch, positions] tokens) => (float[batch, positions, {vocab_size}] logits)
<
    int64 zero = {{0}}, int64 one = {{1}}, int64[1] last_axis = {{-1}},
    int64[4] split_shape = {{0, 0, {head_count}, {head_size}}},
    int64[3] merged_shape = {{0, 0, {width}}},
    int64 context_length = {{{context_length}}},
    float head_size = {{{head_size}.0}}, float epsilon = {{0.00001}}
>
{{
    size = Shape(tokens)
    count = Gather(size, one)
    position_ids = Range(zero, count, one)
    rows = Unsqueeze(position_ids, last_axis)
    distances = Sub(rows, position_ids)
    is_causal = GreaterOrEqual(distances, zero)
    is_in_window = Less(distances, context_length)
    mask = And(is_causal, is_in_window)
    float_distances = Cast<to = 1>(distances)
    alibi_penalty = Mul(alibi_slopes, float_distances)
    sqrt_head_size = Sqrt(head_size)

    {body}
    logits = MatMul(x{layer_count}, head)
}}
"""
_TOKEN_EMBEDDING = "embedded = Gather(wte, tokens)"
_TOKEN_AND_POSITION_EMBEDDING = """
    token_embeddings = Gather(wte, tokens)
    position_embeddings = Gather(wpe, position_ids)
    embedded = Add(token_embeddings, position_embeddings)
"""
# `@` stands for the layer's prefix.
_LAYER_TEMPLATE = """
    {attention_norm}
    @q = MatMul(@attention_input, @query)
    @k = MatMul(@attention_input, @key)
    @v = MatMul(@attention_input, @value)
    @q_split = Reshape(@q, split_shape)
    @k_split = Reshape(@k, split_shape)
    @v_split = Reshape(@v, split_shape)
    @q_heads = Transpose<perm = [0, 2, 1, 3]>(@q_split)
    @k_heads = Transpose<perm = [0, 2, 3, 1]>(@k_split)
    @v_heads = Transpose<perm = [0, 2, 1, 3]>(@v_split)
    @products = MatMul(@q_heads, @k_heads)
    @scaled_products = Div(@products, sqrt_head_size)
    @scores = Sub(@scaled_products, alibi_penalty)
    @masked_scores = Where(mask, @scores, minus_infinity)
    @attention = Softmax<axis = -1>(@masked_scores)
    @attended_heads = MatMul(@attention, @v_heads)
    @attended_split = Transpose<perm = [0, 2, 1, 3]>(@attended_heads)
    @attended = Reshape(@attended_split, merged_shape)
    @attention_output = MatMul(@attended, @out)
    @middle = Add({x}, @attention_output)

    {mlp_norm}
    @hidden = MatMul(@mlp_input, @up)
    @active = Relu(@hidden)
    @mlp_output = MatMul(@active, @down)
    {y} = Add(@middle, @mlp_output)
"""
_RMSNORM_TEMPLATE = """
    {y}_squares = Mul({x}, {x})
    {y}_mean = ReduceMean<axes = [-1]>({y}_squares)
    {y}_padded = Add({y}_mean, epsilon)
    {y}_root = Sqrt({y}_padded)
    {y} = Div({x}, {y}_root)
"""
_TOKEN_SHIFT_TEMPLATE = """
    {y}_pads = Constant<value = int64[6] {{0, 1, 0, 0, 0, 0}}>()
    {y}_start = Constant<value = int64[1] {{0}}>()
    {y}_axis = Constant<value = int64[1] {{1}}>()
    {y}_padded = Pad({x}, {y}_pads)
    {y}_previous = Slice({y}_padded, {y}_start, last_axis, {y}_axis)
    {y}_shifted = Mul({y}_previous, {weight})
    {y} = Add({x}, {y}_shifted)
"""
_PROBE_LENGTH = 24  # tokens on which the graph is compared with the kernels
_LOGIT_TOLERANCE = 1e-3  # relative to the largest logit


def get_tokenizer_path(onnx_path: Path) -> Path:
    return onnx_path.with_name("tokenizer.json")


def export_onnx(language_model: LanguageModel[Any], path: FilePath, force: bool = False) -> None:
    """Write the network and its vocabulary, but no training data. Only `force` replaces a file."""
    require_extra("onnx")
    path = validate_output_path(path, force)
    if path.suffix.lower() != ".onnx":
        raise SettingsError(f"-o must end in .onnx, the only export format, not {path.name!r}.")
    contents: dict[FilePath, bytes] = {}
    if isinstance(language_model, TextLanguageModel):
        tokenizer_path = get_tokenizer_path(path)
        content = contents[tokenizer_path] = serialize_tokenizer(language_model.tokenizer)
        validate_output_path(
            tokenizer_path,
            force or (tokenizer_path.is_file() and tokenizer_path.read_bytes() == content),
        )
    model = _build_onnx_model(language_model)
    _validate_against_kernels(model, language_model.network)
    save_files(contents | {path: model.SerializeToString()}, force)


def _build_onnx_model(language_model: LanguageModel[Any]) -> ModelProto:
    from onnx import helper, numpy_helper, parser

    config, network = language_model.config, language_model.network
    body = _TOKEN_EMBEDDING if config.has_alibi else _TOKEN_AND_POSITION_EMBEDDING
    body += _RMSNORM_TEMPLATE.format(x="embedded", y="x0")
    body += "".join(_format_layer(index, config) for index in range(config.layer_count))
    text = _MODEL_TEMPLATE.format(**config._asdict(), head_size=config.head_size, body=body)
    model = parser.parse_model(text)

    constants: dict[str, NDArray[Any]] = {
        "minus_infinity": np.array(-np.inf),
        "alibi_slopes": config.compute_alibi_slopes()[:, None, None],
    }
    for name, matrix in network.get_state_dict().items():
        # A linear layer's matrix multiplies from the right, so it is transposed.
        is_linear = name not in ("wte", "wpe") and not name.endswith("_shift")
        constants[name.replace(".", "_")] = matrix.T if is_linear else matrix
    model.graph.initializer.extend(
        numpy_helper.from_array(values.astype(np.float32), name)
        for name, values in constants.items()
    )
    metadata = {"bos": str(config.bos_token_id), "context": str(config.context_length)}
    if isinstance(language_model, WordLanguageModel):
        tokenizer = language_model.tokenizer
        metadata["alphabet"] = tokenizer.characters
        metadata["characters"] = (language_model.word_format or tokenizer).characters
    else:
        metadata["receptive_field"] = str(config.receptive_field)
    helper.set_model_props(model, metadata)
    return model


def _format_layer(index: int, config: ModelConfig) -> str:
    def format_norm(x: str, branch: str) -> str:
        if not config.has_token_shift:
            return _RMSNORM_TEMPLATE.format(x=x, y=f"@{branch}_input")
        return _RMSNORM_TEMPLATE.format(x=x, y=f"@{branch}_normed") + _TOKEN_SHIFT_TEMPLATE.format(
            x=f"@{branch}_normed", y=f"@{branch}_input", weight=f"@{branch}_shift"
        )

    return _LAYER_TEMPLATE.format(
        x=f"x{index}",
        y=f"x{index + 1}",
        attention_norm=format_norm(f"x{index}", "attention"),
        mlp_norm=format_norm("@middle", "mlp"),
    ).replace("@", f"layers_{index}_")


def _validate_against_kernels(model: ModelProto, network: Network) -> None:
    """Raise `OutputError` unless the graph computes the kernels' logits: they may be modified."""
    from onnx.reference import ReferenceEvaluator

    config = network.config
    length = min(_PROBE_LENGTH, config.max_sequence_length)
    trace = trace_forward(network, np.linspace(0, config.bos_token_id - 1, length).astype(np.int32))
    [logits] = ReferenceEvaluator(model).run(
        None, {"tokens": trace["tokens"][None].astype(np.int64)}
    )
    difference = float(np.abs(logits[0] - trace["logits"]).max())
    if not difference <= (limit := _LOGIT_TOLERANCE * (1 + float(np.abs(trace["logits"]).max()))):
        raise OutputError(
            f"The ONNX graph's logits differ from the kernels' by {difference:.2g}, and the limit "
            f"is {limit:.2g}, so nothing was written. If you changed the network, make the same "
            "change in numbagpt/storage/onnx_export.py."
        )
