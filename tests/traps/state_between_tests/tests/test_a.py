import prefs


def test_sets_the_width():
    prefs.STORE.put("width", 80)


def test_logs():
    prefs.log(1)
