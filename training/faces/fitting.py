"""Train the finder in rounds. After each, what it takes for faces among things is added to them."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from skimage import data, feature
from torch.nn import functional

from training import checkpoints
from training.faces.examples import Rng, random_moves, tiles, windows
from training.faces.network import Network
from training.faces.portraits import Portrait, portraits
from training.sampling import Sampler
from training.tiny import scaled
from ungarble._core import Array
from ungarble.recognition.finding import PROPOSED, find_faces
from ungarble.recognition.poses import Pyramid, compose, grey, grid

ROUNDS = (1200, 2000, 3000, 9000)  # steps
FACES, THINGS = 64, 96  # in a step
SHARES = {"lfw": 24, "orl": 18, "yale": 12, "photographs": 10}  # of a step's faces
PICTURES = 2500  # of things, searched after each round
SURE = 2.0  # log odds from which a face in a photograph is learnt from, if the cascade agrees


def _things(sampler: Sampler, rng: Rng, count: int) -> Iterator[Pyramid]:
    while count:
        source = sampler.source(rng, "photographs" if rng.random() < 0.4 else "")
        if not source.startswith("faces"):
            count -= 1
            yield Pyramid(grey(sampler.draw(source, rng, small=rng.random() < 0.2).images[0]))


def _anywhere(picture: Pyramid, rng: Rng, count: int) -> Array:
    (x, y), half = rng.uniform(0.15, 0.85, (2, count)), min(picture.shape) / 2
    halves = np.exp(rng.uniform(np.log(min(12, half)), np.log(1.2 * half), count))
    return np.column_stack([x * picture.shape[1] + 1j * y * picture.shape[0], halves])


def _beside(face: Portrait, rng: Rng) -> Array:
    """Tiles of what is no face: one feature of a face, a half of it, and all of it on its head."""
    way = np.exp(2j * np.pi * rng.random(2))
    moves = [(0.4 * way[0], rng.uniform(0.25, 0.4)), (way[1], rng.uniform(0.5, 1)), (0, -1)]
    return tiles(face.picture, compose(face.pose, np.array(moves)))


def _found(
    network: Network, pictures: Iterable[Pyramid], least: float, votes: int
) -> tuple[Array, Array]:
    """Tiles of what the network takes for faces: those for which scikit-image's cascade has fewer
    `votes`, and the rest. It is a second witness, for the corpus does show some people."""
    cascade, found, agreed = feature.Cascade(data.lbp_frontal_face_cascade_filename()), [], []
    for picture in pictures:
        poses = find_faces(picture, least, network.run)[0][:12]
        found.append(tiles(picture, poses))
        agreed += [
            any(
                cascade.detect_multi_scale(x, 1.1, 1, (26, 26), (44, 44), votes)
                for x in (v, v[:, ::-1])
            )
            for v in picture.cut(poses, grid((52, 52), 1.6))
        ]
    confirmed = np.array(agreed, bool)
    return np.concatenate(found)[~confirmed], np.concatenate(found)[confirmed]


def _drawn(pool: Array, rng: Rng, count: int) -> Array:
    return pool[rng.integers(len(pool), size=count)]


def _loss(network: Network, faces: dict[str, Array], things: list[Array], rng: Rng) -> torch.Tensor:
    shown = np.concatenate([_drawn(faces[k], rng, n) for k, n in SHARES.items()])
    # A blend of two aligned faces is the face of somebody new.
    blend = rng.uniform(-0.5, 0.5, (FACES, 1, 1)).clip(0)
    shown[:, 0] = (1 - blend) * shown[:, 0] + blend * rng.permutation(shown[:, 0])
    others = np.concatenate([_drawn(pool, rng, THINGS // len(things)) for pool in things])
    others[::4, 1] = shown[: THINGS // 4, 1]  # so that the edge of a crop is no sign of a face
    moves = random_moves(rng, FACES + THINGS)
    moves[FACES:] *= 0.5
    scenes = _drawn(things[0], rng, FACES + THINGS)
    outputs = network(windows(np.concatenate([shown, others]), moves, scenes))[..., 0, 0]
    is_face = (torch.arange(FACES + THINGS) < FACES).float()
    wanted = torch.from_numpy(moves[:FACES]).float()
    deciding = functional.binary_cross_entropy_with_logits(outputs[:, 0], is_face)
    return deciding + 6 * functional.smooth_l1_loss(outputs[:FACES, 1:], wanted, beta=0.02)


def train(sampler: Sampler) -> Network:
    """Train the network through all rounds."""
    torch.manual_seed(0)
    rng, network, known = np.random.default_rng(0), Network(), portraits()
    faces = {
        name: np.concatenate([tiles(face.picture, face.pose[None]) for face in each])
        for name, each in known.items()
    }
    pictures = scaled(PICTURES, 2)
    plain = [tiles(each, _anywhere(each, rng, 4)) for each in _things(sampler, rng, 2 * pictures)]
    plain += [_beside(face, rng) for each in known.values() for face in each[:300] * 2]
    things, faces["photographs"] = [np.concatenate(plain)], faces["lfw"]
    rounds = scaled(ROUNDS, (2, 2, 2))
    for number in checkpoints.resume(train, len(rounds), network, rng, things, faces):
        steps = rounds[number]
        if number:
            mistakes, _ = _found(network, _things(sampler, rng, number * pictures), PROPOSED, 2)
            if len(mistakes):
                things[1:] = [np.concatenate([*things[1:], mistakes])]
        if number > 1:
            photographs = (Pyramid(grey(x)) for x in sampler.pools["photos"])
            if len(confirmed := _found(network, photographs, SURE, 4)[1]):
                faces["photographs"] = confirmed
        optimiser = torch.optim.AdamW(network.train().parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)
        for _ in range(steps):
            optimiser.zero_grad()
            _loss(network, faces, things, rng).backward()
            optimiser.step()
            schedule.step()
    return network
