coder:
  - pace: 14
    text: |
      import re


      def slug(title: str) -> str:
          return re.findall(r"[a-z0-9]+", title.lower())


      def unique(slugs: list[str]) -> list[str]:
          counts = [slugs[: place + 1].count(name) for place, name in enumerate(slugs)]
          return [name if n == 1 else f"{name}-{n}" for name, n in zip(slugs, counts, strict=True)]


      def test_slug_keeps_only_the_words() -> None:
          assert slug("Hello, World!") == "hello-world"
          assert slug("  ") == ""


      def test_repeats_are_numbered() -> None:
          assert unique(["a", "b", "a"]) == ["a", "b", "a-2"]
  - pace: 20
    text: |
      import re


      def slug(title: str) -> str:
          return "-".join(re.findall(r"[a-z0-9]+", title.lower()))


      def unique(slugs: list[str]) -> list[str]:
          taken: dict[str, None] = {}
          for name in slugs:
              free, n = name, 1
              while free in taken:
                  n += 1
                  free = f"{name}-{n}"
              taken[free] = None
          return list(taken)


      def test_slug_keeps_only_the_words() -> None:
          assert slug("Hello, World!") == "hello-world"


      def test_repeats_are_numbered() -> None:
          assert unique(["a", "a-2", "a"]) == ["a", "a-2", "a-3"]
