open: {title: Open orders}
