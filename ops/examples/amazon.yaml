# Reviews with each user's history: label,user,item,category,item_history,category_history
name: amazon
features:
  - {name: item, type: id}
  - {name: category, type: id}
  # A history shares its target's table. Its ids run oldest first, as in "603|9420|463".
  - {name: item_history, type: sequence, target: item, max_length: 20}
  - {name: category_history, type: sequence, target: category, max_length: 20}
model:
  type: din
