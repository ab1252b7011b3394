open: {title: Offene Bestellungen}
