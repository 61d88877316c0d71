"""Reads a fairseq checkpoint, and writes its network in CTranslate2's format."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.converters.fairseq import set_transformer_decoder, set_transformer_encoder
from ctranslate2.specs import Activation, TransformerSpec
from fairseq import checkpoint_utils, tasks, utils
from fairseq.data import data_utils
from fairseq.models.transformer import TransformerModel
from numpy.typing import NDArray

from fairseq_blimo.errors import InputError
from fairseq_blimo.lexicon.dictionaries import is_filler
from fairseq_blimo.utils.files import StrPath, check_readable

_SUPPORTED_TASKS = ("lexicon_translation", "unsup_translation", "segment_translation", "translation")
_ACTIVATIONS = {
    "relu": Activation.RELU,
    "gelu": Activation.GELU,
    "gelu_accurate": Activation.GELUTanh,
    "gelu_fast": Activation.GELUTanh,
    "swish": Activation.SWISH,
}
_UNSUPPORTED_FLAGS = (
    "adaptive_input", "adaptive_softmax_cutoff", "base_layers", "cross_self_attention", "no_cross_attention",
    "no_token_positional_embeddings", "no_decoder_final_norm", "quant_noise_pq",
    "scale_attn", "scale_fc", "scale_heads", "scale_resids",
)  # fmt: skip
_SHARED_OPTIONS = ("embed_dim", "attention_heads", "normalize_before")


class Checkpoint:
    """One direction of a trained Transformer, with the data directory that holds its dictionaries."""

    def __init__(
        self, path: StrPath, data: StrPath | None, source_lang: str | None, target_lang: str | None
    ) -> None:
        state = _read_checkpoint(path)
        cfg = state["cfg"]
        if cfg.task._name not in _SUPPORTED_TASKS:
            raise InputError(
                f"{path} is from --task {cfg.task._name}; export takes {', '.join(_SUPPORTED_TASKS)}"
            )
        self.data_directory = _find_data_directory(path, data, cfg.task.data)
        self.languages = _select_direction(cfg.task, self.data_directory, source_lang, target_lang)
        """Source, then target."""
        check_readable(*(self.data_directory / f"dict.{lang}.txt" for lang in self.languages))
        cfg.task.data, (cfg.task.source_lang, cfg.task.target_lang) = str(self.data_directory), self.languages
        task = tasks.setup_task(cfg.task)
        task.load_state_dict(state.get("task_state", {}))  # Our tasks refuse any dictionaries but their own.
        self._dictionaries = task.source_dictionary, task.target_dictionary
        self._max_training_length = getattr(cfg.task, "max_words", None)
        self.sentencepiece_path: str | None = (cfg.get("bpe") or {}).get("sentencepiece_model")
        """The --sentencepiece-model of fairseq-train."""
        # The weights are in the checkpoint; the files that they started from may be gone.
        cfg.model.encoder_embed_path = cfg.model.decoder_embed_path = None
        model = task.build_model(cfg.model, from_checkpoint=True)
        try:
            model.load_state_dict(state["model"], model_cfg=cfg.model)
        except RuntimeError as error:
            raise InputError(f"the dictionaries in {self.data_directory} are not those of {path}") from error
        self._model = model.build_directional_model() if hasattr(model, "build_directional_model") else model
        self._model.eval()  # In training mode, LayerDrop's module list skips layers at random.
        _check_network(self._model, path)

    @property
    def max_positions(self) -> int:
        return int(min(self._model.max_positions()))

    def get_token_counts(self, side: int) -> dict[str, int]:
        """The tokens of side 0 (the source) or 1, without special symbols and fillers."""
        dictionary = self._dictionaries[side]
        indices = _list_token_indices(dictionary)[dictionary.nspecial :]
        return {dictionary[index]: dictionary.count[index] for index in indices}

    def sample_source_text(self, max_count: int) -> tuple[NDArray[np.int64], list[str]]:
        """The lengths of the source training sentences, and up to `max_count` that have no unknown token.

        Both are empty if the data directory has only the dictionaries.
        """
        dictionary = self._dictionaries[0]
        index_paths = sorted(
            self.data_directory.glob(f"train.*.{self.languages[0]}.idx"), key=os.path.getsize
        )
        if not index_paths:
            return np.zeros(0, dtype=np.int64), []
        text = data_utils.load_indexed_dataset(str(index_paths[-1].with_suffix("")), dictionary)
        rows = (text[row] for row in range(0, len(text), len(text) // max_count + 1))
        sample = [dictionary.string(tokens) for tokens in rows if dictionary.unk() not in tokens]
        return np.clip(text.sizes - 1, 0, self._max_training_length), sample

    @torch.no_grad()
    def write_network(self, directory: Path, quantization: str) -> None:
        args = self._model.args
        spec = TransformerSpec.from_config(
            (len(self._model.encoder.layers), len(self._model.decoder.layers)),
            args.encoder_attention_heads,
            pre_norm=args.encoder_normalize_before,
            activation=_ACTIVATIONS[args.activation_fn],
            layernorm_embedding=getattr(args, "layernorm_embedding", False),
        )
        # A copy, because CTranslate2 quantizes in place and the two sides may share a table.
        set_transformer_encoder(spec.encoder, copy.deepcopy(self._model.encoder))
        set_transformer_decoder(spec.decoder, _fold_output_projection(copy.deepcopy(self._model.decoder)))
        # Fillers would only slow the output layer down.
        source, target = map(_list_token_indices, self._dictionaries)
        for layer, rows in (
            (spec.encoder.embeddings[0], source),
            (spec.decoder.embeddings, target),
            (spec.decoder.projection, target),
        ):
            layer.weight = layer.weight[rows]
        spec.register_source_vocabulary([self._dictionaries[0][row] for row in source])
        spec.register_target_vocabulary([self._dictionaries[1][row] for row in target])
        spec.config.decoder_start_token = spec.config.eos_token
        spec.config.add_source_eos = True
        spec.validate()
        spec.optimize(quantization=quantization)
        spec.save(str(directory))


def _fold_output_projection(decoder: Any) -> Any:
    """Multiply the projection that --decoder-output-dim adds, which has no bias, into the output layer."""
    if decoder.project_out_dim is not None:
        weight = decoder.output_projection.weight @ decoder.project_out_dim.weight
        decoder.output_projection.weight, decoder.project_out_dim = torch.nn.Parameter(weight), None
    return decoder


def _read_checkpoint(path: StrPath) -> dict[str, Any]:
    try:
        state = checkpoint_utils.load_checkpoint_to_cpu(os.fspath(path))
        _ = state["cfg"].task._name, state["model"]
    except InputError:
        raise
    except Exception as error:  # torch and fairseq raise a dozen types for a file that is not theirs.
        raise InputError(f"{path} is not a fairseq checkpoint, or is damaged") from error
    return state


def _find_data_directory(checkpoint: StrPath, given: StrPath | None, training_data: str) -> Path:
    directories = (
        [Path(given)] if given else [Path(utils.split_paths(training_data)[0]), Path(checkpoint).parent]
    )
    for directory in directories:
        if any(directory.glob("dict.*.txt")):
            return directory
    raise InputError(f"the dictionaries are not in {directories[0]}: name their directory with --data")


def _select_direction(task: Any, data: Path, source: str | None, target: str | None) -> tuple[str, str]:
    trained = task.source_lang, task.target_lang
    is_bidirectional = task._name == "unsup_translation"
    if None in trained:  # fairseq-train then went by the names of the files, and did not store them.
        named = tuple(sorted(path.name[len("dict.") : -len(".txt")] for path in data.glob("dict.*.txt")))
        trained = (
            named if is_bidirectional and len(named) == 2 else tuple(data_utils.infer_language_pair(data))
        )
    if None in trained:
        if not source or not target:
            raise InputError("the checkpoint does not name its languages: give -s and -t")
        return source, target
    directions = [trained, trained[::-1]] if is_bidirectional else [trained]
    for direction in directions:
        if source in (None, direction[0]) and target in (None, direction[1]):
            return direction
    choices = " or ".join(f"-s {first} -t {second}" for first, second in directions)
    raise InputError(f"the checkpoint translates only {choices}")


def _check_network(model: Any, path: StrPath) -> None:
    if not isinstance(model, TransformerModel):
        raise InputError(f"{path} does not hold a Transformer, which is all that export can convert")
    args = model.args
    settings = [f"--{name}" for name in _UNSUPPORTED_FLAGS if getattr(args, name, None)]
    settings += [
        f"--encoder-{name} other than --decoder-{name}"
        for name in _SHARED_OPTIONS
        if getattr(args, f"encoder_{name}") != getattr(args, f"decoder_{name}")
    ]
    if args.activation_fn not in _ACTIVATIONS:
        settings.append(f"--activation-fn {args.activation_fn}")
    if settings:
        raise InputError(f"{path} has {settings[0].replace('_', '-')}, which export cannot convert")
    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise InputError(f"{path} has weights that are not finite: its training diverged")


def _list_token_indices(dictionary: Any) -> list[int]:
    entries = zip(dictionary.symbols, dictionary.count, strict=True)
    return [row for row, entry in enumerate(entries) if not is_filler(*entry)]
