import os

from django.db import migrations, models

from library.stock import first_copies


def stock_the_shelf(apps, editor):
    with open(os.environ["LIBRARY_MIGRATIONS"], "a") as log:
        log.write(f"{editor.connection.settings_dict['NAME']}\n")
    apps.get_model("library", "Book").objects.create(copies=first_copies())


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel(
            "Book", [("id", models.AutoField(primary_key=True)), ("copies", models.IntegerField(default=7))]
        ),
        migrations.RunPython(stock_the_shelf),
    ]
