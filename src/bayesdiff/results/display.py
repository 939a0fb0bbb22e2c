"""How results appear in a notebook."""


class Displayed:
    def _repr_html_(self) -> str:
        from bayesdiff.reporting import notebook_html

        return notebook_html(self)
