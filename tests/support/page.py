"""Reads an HTML report into elements."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    return parser.tree.close()


def of_class(element, name):
    return [one for one in element.iter() if name in one.get("class", "").split()]


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def lists(page):
    """The rows of each list, by its title."""
    return {
        one.find("h3").text.strip(): [[words(td) for td in tr] for tr in one.find("table/tbody")]
        for one in of_class(page, "list")
    }
