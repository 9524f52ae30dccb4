"""Labels for toy tokens. They are names only, and carry no meaning."""

_WORDS = """
the of and to in is it you that was for on are as with his they at be this from or had by but not what all
were we when can said use each she do how if will up out many then them so some her make like him into time
has look two more go see no way my than been who now find long down day did get come made may part over new
sound take only work know place year live me back give most very after thing our just name good man think
say great help much line right too mean old any same tell boy came want show also form small set put end
"""
WORDS = tuple(_WORDS.split())


def toy_labels(count: int) -> list[str]:
    return [*WORDS[:count], *(f"t{token}" for token in range(len(WORDS), count))]
