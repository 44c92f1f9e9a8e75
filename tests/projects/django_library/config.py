import json
import os

SECRET_KEY = "for tests"
INSTALLED_APPS = ["django.contrib.contenttypes", "library"]
DATABASES = {"default": json.loads(os.environ["LIBRARY_DATABASE"])}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
