"""A small invented shop, whose figures can be checked by eye."""

import csv
import io
from datetime import date

from tests.in_memory import table_from_rows

from tabletrace.query.compiling import compile_query

TODAY = date(2024, 4, 10)
TEXTS = {
    "orders": """\
order_id,customer_id,orderDate,dueDate,shipDate,Region,Channel,Freight,Paid
101,C1,2023-11-06,2023-11-20,2023-11-09,North,Web,10.50,Yes
102,C2,2023-12-16,2023-12-30,2024-01-02,South,Store,4.25,No
103,C1,2024-01-08,2024-01-22,2024-01-10,North,Store,20.00,Yes
104,C3,2024-01-21,2024-02-04,2024-01-25,West,Web,7.75,Yes
105,C2,2024-02-13,2024-02-27,,South,Web,31.00,No
106,C1,2024-03-04,2024-03-18,2024-03-20,North,Phone,12.00,Yes
107,C3,2024-03-19,2024-04-02,2024-03-21,West,Web,3.50,No
108,C2,2024-03-27,2024-04-10,,South,Phone,16.00,Yes
109,C1,2024-04-02,2024-04-16,2024-04-05,West,Web,5.00,Yes
""",
    "lines": """\
order_id,product_id,quantity,unit_price,discount
101,1,2,30,0
101,2,1,45,0.1
102,3,10,4,0
103,1,1,30,0
103,3,5,4,0.2
104,4,3,12,0
105,2,4,45,0.1
106,4,1,12,0
107,3,8,4,0
108,1,6,30,0.05
109,2,1,45,0
""",
    "products": """\
product_id,Product Name,Category,List Price,Stock,Reorder Level
1,Oak Stool,Furniture,30,14,5
2,Oak Shelf,Furniture,45,0,4
3,Wax Candle,Lighting,4,120,50
4,Paper Lamp,Lighting,12,6,10
5,Wool Rug,Textiles,80,9,2
""",
    "customers": """\
customer_id,Company,Country
C1,Alder Works,Australia
C2,Birch Foods,Canada
C3,Cedar Labs,Canada
C4,Dogwood Press,Norway
""",
    "visitors": """\
Museum,2021,2022,2023
Harbour,120,180,150
Mill,90,95,240
Tower,300,210,200
""",
    "takings": """\
Item,Quantity,Revenue,Unit Cost
Mug,4,40,5
Jug,2,60,13
""",
    "quarters": """\
Site,Rev Q1 2024,Rev Q2 2024,Rev Q3 2024
Harbour,120,180,150
Mill,90,95,240
""",
    "ads": """\
Ad,Channel,Impressions,Clicks,Media Fee,Agency Fee,Tax,Commission Pct,Run Time (seconds),Sent At,Seen At,Review
Spring,Search,1000,50,200,25,20,10,30,2024-03-01 09:00,2024-03-01 09:30,Denied
Summer,Search,3000,70,400,,40,15,45,2024-06-01 23:30,2024-06-02 00:30,Approved
Winter,Social,2000,20,100,10,22,5,75,2024-12-01 10:15,2024-12-01 11:15,Denied
""",
    "posts": """\
author_nm,body,tags,Gls,dur_ms,maths,reading,home_town,work_town,is_pinned,posted
Ash,Short note,"['news', 'tea']",3,120000,90,88,Ely,Ely,t,2024-03-01
Birch,A much longer note about tea and cake and the wet weather today,['tea'],5,300000,70,95,Rye,Hay,f,2024-03-01
Cedar,Another rather long note about nothing at all,"['news', 'cake', 'tea']",5,60000,86,91,Hay,Hay,f,2024-03-02
Ash,The third of the notes that run on for longer than needed,['cake'],1,240000,60,50,Ely,Rye,t,2024-03-05
""",
    "games": """\
Date,Opponent,Result,Score,Time
March 3,Owls,Won,3-1,1:02.5
March 10,Foxes,Won,2-0,0:58.1
April 7,Hares,Lost,1-4,1:10.0
April 14,Wrens,Won,5-2,1:01.2
May 5,Moles,Lost,0-1,1:04.9
""",
}


def shop_tables(folder):
    tables = {}
    for name, text in TEXTS.items():
        header, *rows = csv.reader(io.StringIO(text))
        tables[name] = table_from_rows(name, header, rows, folder)
    return tables


def tidy(values):
    """Values as the tests write them: numbers to two decimals."""
    return [round(float(v), 2) if isinstance(v, int | float) and not isinstance(v, bool) else v for v in values]


def plan_of(candidate):
    return compile_query(candidate.query, candidate.scope.linking.model).plan
