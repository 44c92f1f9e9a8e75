from django.db import models


class Book(models.Model):
    copies = models.IntegerField(default=7)
