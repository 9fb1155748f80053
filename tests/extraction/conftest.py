import pytest

from pigeonhole.extraction import Reader, Unreadable


@pytest.fixture(scope="package")
def reader():
    with Reader(processes=1) as reader:
        yield reader


@pytest.fixture
def read(reader):
    return lambda data: reader.open(data).text()


@pytest.fixture
def refusal(reader):
    def refusal(data, reader=reader):
        with pytest.raises(Unreadable) as caught:
            reader.open(data).text()
        return caught.value

    return refusal
