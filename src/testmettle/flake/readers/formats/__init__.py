"""One kind of test report a file. Each has a `FORMAT`, an `XmlFormat` or a `TextFormat`, and needs no listing."""
