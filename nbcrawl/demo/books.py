"""The practice shop's stock. The books are real; prices, stock and dates are made up."""

import datetime as dt
import random
from dataclasses import dataclass

_SHELVES = {
    "poetry": """A Light in the Attic|Shel Silverstein; Leaves of Grass|Walt Whitman;
        Les Fleurs du mal|Charles Baudelaire; Songs of Innocence and of Experience|William Blake;
        Gitanjali|Rabindranath Tagore; Goblin Market|Christina Rossetti; The Odyssey|Homer;
        Paradise Lost|John Milton; The Divine Comedy|Dante Alighieri; The Prophet|Kahlil Gibran;
        North of Boston|Robert Frost; Duino Elegies|Rainer Maria Rilke""",
    "fiction": """Pride and Prejudice|Jane Austen; Middlemarch|George Eliot;
        Frankenstein|Mary Shelley; Moby-Dick|Herman Melville; Anna Karenina|Leo Tolstoy;
        Don Quixote|Miguel de Cervantes; Jane Eyre|Charlotte Brontë; Kokoro|Natsume Sōseki;
        Great Expectations|Charles Dickens; Les Misérables|Victor Hugo; The Trial|Franz Kafka;
        Mrs Dalloway|Virginia Woolf""",
    "mystery": """The Moonstone|Wilkie Collins; The Hound of the Baskervilles|Arthur Conan Doyle;
        The Mysterious Affair at Styles|Agatha Christie; The Thirty-Nine Steps|John Buchan;
        The Murders in the Rue Morgue|Edgar Allan Poe; Whose Body?|Dorothy L. Sayers;
        The Innocence of Father Brown|G. K. Chesterton; The Woman in White|Wilkie Collins;
        The Mystery of the Yellow Room|Gaston Leroux; The Leavenworth Case|Anna Katharine Green;
        The Secret Agent|Joseph Conrad; The Red House Mystery|A. A. Milne""",
    "science": """On the Origin of Species|Charles Darwin; Opticks|Isaac Newton; Elements|Euclid;
        Micrographia|Robert Hooke; The Chemical History of a Candle|Michael Faraday;
        Silent Spring|Rachel Carson; Relativity|Albert Einstein; What Is Life?|Erwin Schrödinger;
        Radioactive Substances|Marie Curie; Cosmos|Alexander von Humboldt;
        On Growth and Form|D'Arcy Thompson; The Starry Messenger|Galileo Galilei""",
}
CATEGORIES = tuple(_SHELVES)


@dataclass(frozen=True, slots=True)
class Book:
    id: int
    title: str
    author: str
    category: str
    price: float
    stock: int
    added: dt.date


def _stock() -> list[Book]:
    chance = random.Random(7)
    shelves = [[(name, e.strip()) for e in text.split(";")] for name, text in _SHELVES.items()]
    entries = [entry for row in zip(*shelves, strict=True) for entry in row]
    return [
        Book(
            number, entry.partition("|")[0], entry.partition("|")[2], category,
            51.77 if number == 1 else chance.randrange(499, 5999) / 100, chance.randrange(1, 30),
            dt.date(2025, 1, 1) + dt.timedelta(chance.randrange(360)),
        )
        for number, (category, entry) in enumerate(entries, 1)
    ]  # fmt: skip


BOOKS = _stock()
