Write a [(${tone})] note that thanks [(${order.customer})] for ordering [(${order.product})].
